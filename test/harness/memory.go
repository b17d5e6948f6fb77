package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/testkit"
)

// Megabytes is a field of a process's status, such as VmHWM for its peak, or 0 once it has ended.
// It is read from /proc, since a child's rusage starts from its parent's size.
func Megabytes(pid int, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	found := regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)
	if found == nil {
		return 0
	}
	kibibytes, _ := strconv.Atoi(string(found[1]))
	return float64(kibibytes) * 1024 / 1e6
}

// Measure runs a command that must exit with a code, and reports its peak memory and processor time.
// It returns all that the command wrote.
func Measure(b *testing.B, cmd *exec.Cmd, wantCode int) string {
	var output bytes.Buffer
	cmd.Stdout = &output
	cmd.Stderr = &output
	testkit.Must(b, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()

	peak := 0.0
	for running := true; running; {
		peak = max(peak, Megabytes(cmd.Process.Pid, "VmHWM"))
		select {
		case <-done:
			running = false
		case <-time.After(20 * time.Millisecond):
		}
	}
	if code := cmd.ProcessState.ExitCode(); code != wantCode {
		b.Fatalf("it exited %d, want %d:\n%.2000s", code, wantCode, &output)
	}
	b.ReportMetric(peak, "peak-MB")
	b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
	return output.String()
}
