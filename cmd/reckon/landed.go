package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

const landedArguments = `Give a transaction's, a user operation's or a Safe's hash, CoW's uid of an order,
a record and an id in it, or a claim or a record's line as JSON; - reads that JSON from standard input.
Unless the output is a terminal, it is JSON.`

func landedCommand(flags *shared) *cobra.Command {
	return askingCommand(flags, reconcile.LandedYes, &cobra.Command{
		Use:   "landed {HASH | RECORD ID | JSON}",
		Short: "Say whether an action took effect",
		Long: "Say whether an action took effect.\n" + landedArguments + "\n\n" +
			"Exit codes: 0 it landed; 1 it did not, and never can; 2 bad usage; 3 it is pending, or unknown.",
		Example: examples("reckon landed 0x… --rpc https://… --wait 30s", "reckon landed agent.jsonl e17"),
	})
}

func canRetryCommand(flags *shared) *cobra.Command {
	return askingCommand(flags, reconcile.LandedNo, &cobra.Command{
		Use:   "can-retry {HASH | RECORD ID | JSON}",
		Short: "Exit 0 only if an action can never land, so that a retry is safe",
		Long: "Exit 0 only if an action can never land, so that a retry is safe.\n" + landedArguments + "\n\n" +
			"Exit codes: 0 it is safe to retry; 1 it landed; 2 bad usage; 3 it is pending, or unknown.",
		Example: examples("reckon can-retry 0x… --agent 0x… --nonce 41 --rpc https://… && ./pay-again"),
	})
}

// asking are the flags of landed and can-retry.
type asking struct {
	finality, wait                   string
	nonce, validBefore, claim, since string
	afterBlock, entryPoint           string
}

// askingCommand completes a command that exits 0 on one answer.
func askingCommand(flags *shared, success reconcile.Landing, cmd *cobra.Command) *cobra.Command {
	var own asking
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := flags.load(cmd)
		if err != nil {
			return err
		}
		d, err := own.ask(cmd, c, args)
		if err != nil {
			return err
		}
		code := report.ExitUnchecked
		switch d.Landed {
		case success:
			code = report.ExitOK
		case reconcile.LandedYes, reconcile.LandedNo:
			code = report.ExitDivergent
		}
		answer := checkreport.LandedOf(d)
		return writeAndExit(c, flags.json || !isTerminal(os.Stdout), answer, answer.Lines, code)
	}
	set := cmd.Flags()
	set.StringVar(&own.finality, "finality", "safe",
		"how settled the `BLOCK` behind a no must be: latest, safe or finalized")
	set.StringVar(&own.wait, "wait", "", "keep asking for a yes or a no for this `DURATION`")
	set.StringVar(&own.nonce, "nonce", "",
		"the account's `NONCE`, or an EIP-3009 authorization's as 0x and 64 hex digits")
	set.StringVar(&own.validBefore, "valid-before", "", "the authorization's validBefore, in Unix `SECONDS`")
	set.StringVar(&own.entryPoint, "entry-point", "",
		"the `ADDRESS` of the EntryPoint, if --nonce is a user operation's")
	set.StringVar(&own.claim, "claim", "", "what the action was to do, as a claim's `JSON`")
	set.StringVar(&own.since, "since", "", "`WHEN` it was sent, as 5m or 2026-12-01T09:30:00Z")
	set.StringVar(&own.afterBlock, "after-block", "",
		"the head, `N`, before it was sent: an earlier equal action is not this one")
	flags.registerReading(cmd)
	return cmd
}

func (f *asking) ask(cmd *cobra.Command, c *config.Config, args []string) (d reconcile.Decision, err error) {
	q := gather.Inquiry{Policy: c.Policy, Finality: reconcile.Finality(f.finality)}
	if f.wait != "" && f.wait != "0" && f.wait != "0s" {
		if q.Wait, err = show.Span(f.wait); err != nil {
			return d, fmt.Errorf("--wait: %w", err)
		}
	}
	records, subject, err := splitSubject(args)
	if err != nil {
		return d, err
	}
	rules := f.rules()
	line, isLine, err := lineOf(subject, len(rules) > 0)
	if err != nil {
		return d, err
	}
	var doubt string
	switch {
	case len(records) == 0 && isLine:
		q.Attempts, err = f.readLine(c, line, rules)
	case len(rules) > 0 || f.since != "" || subject == "":
		err = errors.New("give a hash, a line of JSON, or a record and an id with no flags for its fields")
	default:
		if len(records) == 0 {
			records = c.Records
		}
		doubt, err = readAttempts(&q, records, c.Reading, subject)
	}
	if err != nil {
		return d, err
	}
	warnOfPublicEndpoint(c, max(c.ChainID, q.Attempts[0].ChainID))
	d, err = gather.Landed(cmd.Context(), c.Pool(), q)
	if doubt != "" && err == nil {
		unread := reconcile.Decision{
			Landed: reconcile.LandedUnknown, Reason: doubt, Next: reconcile.NextInspect,
			Advice: "Do not retry. Mend that line.",
		}
		d = reconcile.Overall(d, unread)
	}
	return d, err
}

// rules give the flags' values to a line, as --map would.
func (f *asking) rules() (rules []string) {
	given := [][2]string{
		{"nonce", f.nonce}, {"validBefore", f.validBefore}, {"entryPoint", f.entryPoint},
		{"claim", f.claim}, {"afterBlock", f.afterBlock},
	}
	for _, field := range given {
		if field[1] != "" {
			rules = append(rules, field[0]+"=="+field[1])
		}
	}
	return rules
}

// splitSubject takes the last argument for what is asked about, and those before it for records.
func splitSubject(args []string) (records []string, subject string, err error) {
	if len(args) == 0 {
		return nil, "", nil
	}
	records = args[:len(args)-1]
	subject = strings.TrimSpace(args[len(args)-1])
	if subject == "" {
		// A script's variable is empty. The flags alone would ask about something else.
		return nil, "", errors.New("the hash or id is empty")
	}
	return records, subject, nil
}

// maxLine bounds what is read from standard input.
const maxLine = 1 << 20

// lineOf is the record line that an argument stands for, unless it is an id.
func lineOf(subject string, hasFlags bool) (line []byte, isLine bool, err error) {
	_, _, isTx := chains.ParseTx(subject)
	digits, isHex := strings.CutPrefix(strings.ToLower(subject), "0x")
	isHex = isHex && strings.Trim(digits, "0123456789abcdef") == ""
	const uidDigits, idDigits = 112, 20
	switch {
	case subject == "":
		return []byte("{}"), hasFlags, nil
	case subject == record.Stdin:
		line, err = io.ReadAll(io.LimitReader(os.Stdin, maxLine))
		return bytes.TrimSpace(line), true, err
	case strings.HasPrefix(subject, "{"):
		return []byte(subject), true, nil
	case isTx:
		line, err = safetext.Marshal(map[string]string{"txHash": subject})
		return line, true, err
	case isHex && len(digits) == uidDigits:
		return fmt.Appendf(nil, `{"orderUid":"0x%s"}`, digits), true, nil
	case isHex && len(digits) > idDigits:
		return nil, false, fmt.Errorf("that has %d hex digits: a hash has 64, and CoW's uid 112", len(digits))
	}
	return nil, false, nil
}

func (f *asking) readLine(c *config.Config, line []byte, rules []string) ([]*reconcile.Execution, error) {
	reading := c.Reading
	reading.Map = slices.Concat(reading.Map, rules)
	e, err := record.ParseLine(line, reading)
	if err != nil {
		return nil, err
	}
	if f.validBefore != "" && e.Authorization == nil {
		return nil, errors.New("--valid-before goes with an authorization's --nonce: 0x and 64 hex digits")
	}
	if f.entryPoint != "" && e.Operation == nil {
		return nil, errors.New("--entry-point takes an address, and goes with the user operation's --nonce")
	}
	if f.since != "" {
		e.Time = time.Now()
		if e.Began, err = show.Since(f.since, e.Time); err != nil {
			return nil, fmt.Errorf("--since: %w", err)
		}
	}
	return []*reconcile.Execution{e}, nil
}

// readAttempts finds in records each attempt at the action with an id or a hash.
// doubt is set if a later line cannot be read, since that may be another attempt.
func readAttempts(q *gather.Inquiry, paths []string, reading record.Options, subject string) (doubt string, err error) {
	if len(paths) == 0 {
		return "", errors.New("that is no hash, and there is no record to find it in as an id: name one before it")
	}
	var all []*reconcile.Execution
	var rejected []record.Rejection
	for _, path := range paths {
		file, err := engine.OpenRecord(path, reading, func() {})
		if err != nil {
			return "", err
		}
		if err := errors.Join(file.ReadAll(), file.Close()); err != nil {
			return "", err
		}
		all = append(all, file.Held().Executions...)
		rejected = append(rejected, file.Held().Rejected...)
	}
	hash, _, isTx := chains.ParseTx(subject)
	ids, intents := map[string]bool{}, map[string]bool{}
	for _, e := range all {
		if e.ID == subject || (isTx && e.TxHash == hash) {
			ids[e.ID] = true
			intents[e.Intent] = e.Intent != ""
		}
	}
	for _, e := range all {
		if ids[e.ID] || intents[e.Intent] {
			q.Attempts = append(q.Attempts, e)
		} else {
			q.Others = append(q.Others, e)
		}
	}
	if len(q.Attempts) == 0 {
		return "", noSuchExecution(subject, all)
	}
	first := q.Attempts[0]
	for _, r := range rejected {
		if r.Source != first.Source || r.Line > int(first.Line) {
			return fmt.Sprintf("line %d cannot be read, and may be another attempt: %s", r.Line, r.Reason), nil
		}
	}
	return "", nil
}

// noSuchExecution names the ids behind a reference. That is no id itself, since it may cover an approval and a payment.
func noSuchExecution(subject string, all []*reconcile.Execution) error {
	var ids []string
	for _, e := range all {
		if e.Reference == subject {
			ids = append(ids, e.ID)
		}
	}
	if len(ids) > 0 {
		const text = "%q is no id: ask about %.200s, or pass --map id=FIELD if it should land only once"
		return fmt.Errorf(text, subject, strings.Join(slices.Compact(ids), " and "))
	}
	return fmt.Errorf("the record has no execution %.40q", hashes.HideSecrets(subject))
}
