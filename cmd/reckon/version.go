package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/flight/page"
	"github.com/reckon/reckon/internal/render/report"
)

// release is set by make dist. In any other build the version is what Go recorded.
var release string

// releaseName is "devel" where Go recorded none, as under go run or -buildvcs=false.
func releaseName() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(release, info.Main.Version, "devel")
	}
	return cmp.Or(release, "devel")
}

func writeVersion(asJSON bool) error {
	platform := runtime.GOOS + "/" + runtime.GOARCH
	hasPage := page.HTML() != nil
	if asJSON {
		return report.WriteValue(os.Stdout, struct {
			Version  int    `json:"version"`
			Release  string `json:"release"`
			Go       string `json:"go"`
			Platform string `json:"platform"`
			Page     bool   `json:"verifierPage"`
		}{report.Version, releaseName(), runtime.Version(), platform, hasPage})
	}
	lack := ""
	if !hasPage {
		lack = ", without the verifier page"
	}
	_, err := fmt.Printf("reckon %s (%s, %s%s)\n", releaseName(), runtime.Version(), platform, lack)
	return err
}

// addVersion adds the command, and the flag in place of cobra's, which knows nothing of --json.
func addVersion(root *cobra.Command, flags *shared) {
	root.AddCommand(&cobra.Command{
		Use:   "version",
		Short: "Print the version, and what it was built with",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return writeVersion(flags.json) },
	})
	asked := root.Flags().Bool("version", false, "print the version")
	open := root.RunE
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if *asked {
			return writeVersion(flags.json)
		}
		return open(cmd, args)
	}
}
