package record

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/testkit"
)

// A followed file is written to by a test, and polled.
type followed struct {
	*File
	t *testing.T
	// age is how long ago each write is made to seem.
	age time.Duration
}

var arrival = time.Unix(1e9, 0)

func follow(t *testing.T) *followed {
	f, err := Open(filepath.Join(t.TempDir(), "record"), Options{})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, f.Close()) })
	return &followed{File: f, t: t}
}

func (f *followed) write(flag int, text string) {
	file, err := os.OpenFile(f.path, os.O_CREATE|os.O_WRONLY|flag, 0o600)
	testkit.Must(f.t, err)
	_, err = file.WriteString(names.Replace(text))
	testkit.Must(f.t, err)
	testkit.Must(f.t, file.Close())
	f.touch()
}

func (f *followed) touch() {
	testkit.Must(f.t, os.Chtimes(f.path, time.Time{}, time.Now().Add(-f.age)))
}

func (f *followed) want(changed ...int) {
	f.t.Helper()
	f.again = time.Time{}
	testkit.Must(f.t, f.Poll(arrival))
	if got := f.Changed(); !slices.Equal(got, changed) || len(f.Rejected) > 0 {
		f.t.Fatalf("changed %v, want %v; rejected %v; holding %s", got, changed, f.Rejected, outline(f.Record))
	}
}

func TestFollowingJSONLines(t *testing.T) {
	f := follow(t)
	f.write(os.O_APPEND, "\ufeff{'id':'a','status':'pending'}\r\n{'id':'b','sta")
	f.want(0)
	f.write(os.O_APPEND, "tus':'pending'}")
	f.want(1)
	f.want()
	f.write(os.O_APPEND, "\n")
	f.want()
	f.write(os.O_APPEND, "{'id':'c','status':'pending'}\n")
	f.want(2)
	if a, c := f.Executions[0], f.Executions[2]; !a.Time.IsZero() || !c.Time.Equal(arrival) || c.Line != 3 {
		t.Errorf("a has time %v; c has time %v and line %d", a.Time, c.Time, c.Line)
	}

	f.write(os.O_TRUNC, "")
	f.want()
	f.write(os.O_TRUNC, "{'id':'a','status':'success'}\n")
	f.want(0)
	f.write(os.O_TRUNC, "{'id':'a','status':'failure','error':'rewritten, and longer'}\n")
	f.want(0)
	// What is written just before a rotation is read too.
	f.write(os.O_APPEND, "{'id':'d','status':'pending'}\n")
	testkit.Must(t, os.Rename(f.path, f.path+".1"))
	f.want(3)
	f.write(os.O_APPEND, "{'id':'e','status':'pending','action':'in a new and longer file'}\n")
	f.want(4)
	if !f.Executions[0].Time.IsZero() {
		t.Error("reading a line again gave it a time")
	}
}

func TestFollowingAFileThatDoesNotExistYet(t *testing.T) {
	f := follow(t)
	f.want()
	if !f.Awaited || f.ReadAll() == nil {
		t.Error("it is not awaited, or is no error to read whole")
	}
	f.write(os.O_APPEND, "{'id':'a','sta")
	f.want()
	f.write(os.O_APPEND, "tus':'pending'}\n")
	f.want(0)
	if f.Awaited || !f.Executions[0].Time.Equal(arrival) {
		t.Errorf("once there, it gives %+v", f.Executions[0])
	}
}

func TestAnEditInTheMiddleOfALongFile(t *testing.T) {
	var lines []string
	for i := range slice + 10 {
		lines = append(lines, fmt.Sprintf("{'status':'success','txHash':'0x%064x'}\n", i+1))
	}
	f := follow(t)
	f.write(os.O_APPEND, strings.Join(lines, ""))
	testkit.Must(t, f.Poll(arrival))
	if !f.Behind || len(f.Changed()) != slice {
		t.Fatal("the first poll does not stop early")
	}
	testkit.Must(t, f.Poll(arrival))
	if f.Behind || len(f.Changed()) != 10 || !f.Executions[slice+9].Time.IsZero() {
		t.Fatal("the second poll does not finish, or takes old lines for new")
	}
	lines[500], f.age = strings.Replace(lines[500], "success", "failure", 1), time.Second
	f.write(0, strings.Join(lines, ""))
	f.want(500)
	f.want()
	if len(f.Executions) != slice+10 {
		t.Error("the edited line became a second execution")
	}
}

func TestFollowingOtherFormats(t *testing.T) {
	f := follow(t)
	f.write(os.O_APPEND, "id,status,hash\na,ok,$A\nb,fail")
	f.want(0)
	f.write(os.O_APPEND, "ed,$B")
	f.want()
	f.age = time.Minute
	f.touch()
	f.want(1)

	f.age = 0
	f.write(os.O_TRUNC, "[{'id':'a','status':'ok','hash':'$A'},\n{'id':'c','sta")
	f.want(0) // it is on another line now
	f.age = time.Minute
	f.touch()
	if f.Poll(arrival) == nil {
		t.Error("a document that stays cut short is no error")
	}
	f.write(os.O_APPEND, "tus':'ok'}]")
	f.want(2)
}

func TestFollowingAPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	testkit.Must(t, syscall.Mkfifo(path, 0o600))
	w, err := os.OpenFile(path, os.O_RDWR, 0)
	testkit.Must(t, err)
	defer w.Close()
	f, err := Open(path, Options{})
	testkit.Must(t, err)
	defer f.Close()
	for i, line := range []string{"{'id':'a','status':'pending'}\n", "{'id':'b','status':'pending'}\n"} {
		_, err = w.WriteString(names.Replace(line))
		testkit.Must(t, err)
		testkit.Eventually(t, "the line is read",
			func() bool { return f.Poll(arrival) == nil && len(f.Executions) == i+1 })
	}
}

func TestFollowingALogThroughARotation(t *testing.T) {
	f := follow(t)
	f.write(os.O_APPEND, "INFO started wallet=$X chainId=10\nINFO sent tx=$A\nINFO sent tx=$B\nINFO confir")
	f.want(0, 1)
	f.write(os.O_APPEND, "med tx=$A\nWARN giving up tx=$B\n")
	f.want(0, 1)
	testkit.Must(t, os.Rename(f.path, f.path+".1"))
	f.write(os.O_APPEND, "")
	f.want()
	f.write(os.O_APPEND, "INFO gas used 21000 tx=$B\nINFO sent tx=$C")
	f.want(1)
	f.age = time.Minute
	f.touch()
	f.want(2)
	wantGist(t, "rotated", gist(f.Record, nil),
		"success a on 10 by ee…; failure b on 10 by ee…; pending c on 10 by ee…")
}

func TestAPipedLogIsReadWithoutWaitingForMore(t *testing.T) {
	for _, first := range []string{"Dec 01 09:30:00 host bot[7]: sent $A\n", "starting\nsent $A\n"} {
		path := filepath.Join(t.TempDir(), "pipe")
		testkit.Must(t, syscall.Mkfifo(path, 0o600))
		w, err := os.OpenFile(path, os.O_RDWR, 0)
		testkit.Must(t, err)
		f, err := Open(path, Options{})
		testkit.Must(t, err)
		for _, step := range [][2]string{{first, "pending a"}, {"confirmed $A\n", "success a"}} {
			_, err = w.WriteString(names.Replace(step[0]))
			testkit.Must(t, err)
			testkit.Eventually(t, step[1],
				func() bool { return f.Poll(arrival) == nil && strings.HasPrefix(gist(f.Record, nil), step[1]) })
		}
		testkit.Must(t, errors.Join(f.Close(), w.Close()))
	}
}
