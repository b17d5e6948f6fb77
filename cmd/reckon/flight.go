package main

import (
	"crypto/ecdsa"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/keys"
	"github.com/reckon/reckon/internal/flight/stepcheck"
)

func flightCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "flight",
		Short: "Keep a signed, anchored log of an agent's steps, and prove one to a stranger",
		Long: "Keep a signed, anchored log of an agent's steps, and prove one to a stranger.\n\n" +
			"The key is RECKON_FLIGHT_KEY, or a --keystore file. One key keeps one log: with two, it would\n" +
			"sign each batch index twice, which is what a cheat does. To browse a log, run reckon DIR.",
		Example: examples(
			"my-agent | reckon flight record --dir log",
			"reckon flight flush --dir log",
			"reckon flight anchor --dir log",
			"reckon flight disclose 7 claim --dir log > proof.json",
			"reckon flight verify proof.json",
		),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	f, settings := cmd.PersistentFlags(), &flags.settings.Flight
	f.StringVar(&settings.Dir, "dir", "", "the log's `FOLDER` (default flight, in the state folder)")
	f.StringVar(&settings.Keystore, "keystore", "",
		"the key's `FILE`; its password is RECKON_FLIGHT_PASSWORD, or is asked for")
	cmd.AddCommand(recordCommand(flags), flushCommand(flags), anchorCommand(flags), listCommand(flags),
		discloseCommand(flags), verifyCommand(flags), auditCommand(flags), replayCommand(flags), proxyCommand(flags))
	return cmd
}

// A logCommand works on an existing log.
type logCommand func(cmd *cobra.Command, c *config.Config, log *flight.Log, args []string) error

// onLog makes a RunE that loads the settings and opens the log.
func onLog(flags *shared, run logCommand) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := flags.load(cmd)
		if err != nil {
			return err
		}
		log, err := flight.Open(c.FlightDir)
		if errors.Is(err, flight.ErrNoLog) {
			return fmt.Errorf("%w: name its folder with --dir, or start one with reckon flight record", err)
		}
		if err != nil {
			return err
		}
		return hintAudit(run(cmd, c, log, args))
	}
}

func hintAudit(err error) error {
	if errors.Is(err, flight.ErrDamaged) {
		return fmt.Errorf("%w\nreckon flight audit shows what is wrong", err)
	}
	return err
}

const flightKeyVariable, flightPasswordVariable = "RECKON_FLIGHT_KEY", "RECKON_FLIGHT_PASSWORD"

// flightKeysDir is where each signing key's log is noted.
func flightKeysDir(c *config.Config) string { return filepath.Join(c.Home, "flight-keys") }

// flightKey prefers a keystore named by a flag to the variable, and the variable to any other keystore.
func flightKey(cmd *cobra.Command, c *config.Config) (*ecdsa.PrivateKey, error) {
	if !cmd.Flags().Changed("keystore") {
		if key, err := keys.FromVariable(flightKeyVariable); key != nil || err != nil {
			return key, err
		}
	}
	if c.Keystore == "" {
		return nil, errors.New("there is no key to sign with: set RECKON_FLIGHT_KEY, or pass --keystore FILE\n" +
			"any 32 random bytes will do, as from openssl rand -hex 32")
	}
	return keys.FromKeystore(c.Keystore, flightPasswordVariable)
}

func parseSeq(text string) (uint64, error) {
	seq, err := strconv.ParseUint(text, 10, 53)
	if err != nil {
		return 0, fmt.Errorf("%.20q is not a step's number: reckon flight list shows them", text)
	}
	return seq, nil
}

func parseTxFlag(text string) (common.Hash, error) {
	hash, _, ok := chains.ParseTx(text)
	if !ok {
		return hash, errors.New("--tx: give 0x and 64 hex digits, or the transaction's link on an explorer")
	}
	return hash, nil
}

func stepChecker(c *config.Config) *stepcheck.Checker {
	return &stepcheck.Checker{Pool: c.Pool(), Policy: c.Policy, EAS: c.EAS}
}
