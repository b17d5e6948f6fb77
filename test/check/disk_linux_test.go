package check

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

const diskSize = 2 << 20

// smallDisk mounts one, which takes root. fill leaves it so many bytes free.
func smallDisk(t *testing.T) (dir string, fill func(free int64)) {
	dir = t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=2m"); err != nil {
		t.Skip("cannot mount a tmpfs:", err)
	}
	t.Cleanup(func() { testkit.Must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir, func(free int64) {
		path := filepath.Join(dir, "filler")
		if err := os.WriteFile(path, make([]byte, 2*diskSize), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatal("the disk did not fill:", err)
		}
		info, err := os.Stat(path)
		testkit.Must(t, err)
		testkit.Must(t, os.Truncate(path, max(0, info.Size()-free)))
	}
}

func TestAFullDiskIsReportedAsThat(t *testing.T) {
	t.Parallel()
	dir, fill := smallDisk(t)
	o := harness.NewOperator(t)
	record := o.File("agent.jsonl", `{"id":"e1","status":"success"}`)
	refused := func(o harness.Operator, args ...string) {
		t.Helper()
		stdout, stderr, code := o.Run(args...)
		if code == 0 || !strings.Contains(stdout+stderr, "the disk is full") {
			t.Errorf("%s: exit %d with\n%s%s", args[0], code, stdout, stderr)
		}
	}
	used := o.With("RECKON_HOME=" + filepath.Join(dir, "used"))
	used.Exits(1, "check", record)

	// SQLite fails in another way as it gets further: at its shared memory, at opening, and at the write.
	long := strings.Repeat("a long note ", 10_000)
	for _, free := range []int64{0, 8 << 10, 40 << 10, 100 << 10} {
		fill(free)
		refused(used, "ack", record, "e1", "--note", long)
		fill(free)
		refused(o.With("RECKON_HOME="+filepath.Join(dir, "new")), "ack", record, "e1", "--note", long)
	}
	fill(0)
	acks := "--acks=" + filepath.Join(dir, "acks.jsonl")
	refused(o, "ack", record, "e1", acks)
	refused(used, "doctor", record, "--json", "--rpc", harness.ClosedPort(t))

	fill(diskSize)
	used.Exits(1, "check", record)
	used.Exits(0, "ack", record, "e1")
	used.Exits(0, "check", record)
	o.Exits(0, "ack", record, "e1", acks)
	o.Exits(0, "check", record, acks)
}
