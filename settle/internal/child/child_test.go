package child

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/fsclock/fsclock/settle/trace"
)

const roleVariable = "CHILD_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "":
		os.Exit(m.Run())
	case "cat":
		io.Copy(os.Stdout, os.Stdin)
		fmt.Fprint(os.Stderr, "done")
		os.Exit(3)
	case "two": // reads two bytes
		fmt.Print("ready")
		io.CopyN(io.Discard, os.Stdin, 2)
	case "none":
	case "abandon": // leaves a cat behind, which lasts until stdin closes
		cat := exec.Command(os.Args[0])
		cat.Env = append(os.Environ(), roleVariable+"=cat")
		cat.Stdin, cat.Stdout = os.Stdin, os.Stdout
		fmt.Print(cat.Start())
	}
}

func self(t *testing.T, role string, stdin io.Reader, stdout, stderr io.Writer) Command {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	env := append(os.Environ(), roleVariable+"="+role, "GORACE=atexit_sleep_ms=0")
	return Command{Path: path, Args: []string{path}, Env: env, Stdin: stdin, Stdout: stdout, Stderr: stderr}
}

func pipe(t *testing.T) (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		writer.Close()
		reader.Close()
	})
	return reader, writer
}

func TestRunCarriesTheStreams(t *testing.T) {
	input := strings.Repeat("0123456789", 100_000)
	var stdout, stderr bytes.Buffer
	exit, err := new(Supervisor).Run(self(t, "cat", strings.NewReader(input), &stdout, &stderr))
	if err != nil || exit != (Exit{Code: 3}) || stdout.String() != input || stderr.String() != "done" {
		t.Errorf("exit %+v, %v, %d bytes of stdout, stderr %q", exit, err, stdout.Len(), stderr.String())
	}
}

func TestATracedRunGivesAReportOrAReason(t *testing.T) {
	var stdout, stderr bytes.Buffer
	command := self(t, "cat", strings.NewReader("input"), &stdout, &stderr)
	command.Trace = true
	exit, err := new(Supervisor).Run(command)
	if err != nil || exit.Code != 3 || stdout.String() != "input" || stderr.String() != "done" {
		t.Errorf("exit %+v, %v, stdout %q, stderr %q", exit, err, &stdout, &stderr)
	}
	if available := trace.Available() == nil; (exit.Report != nil) != available || (exit.Untraced == nil) != available {
		t.Errorf("tracing is available: %v; the report is %v, and the reason %v", available, exit.Report, exit.Untraced)
	}
}

func TestAFailedWriteEndsTheCommand(t *testing.T) {
	reader, broken := io.Pipe()
	reader.Close()
	_, err := new(Supervisor).Run(self(t, "cat", bytes.NewReader(make([]byte, 10<<20)), broken, io.Discard))
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestABackgroundProcessDoesNotHangTheRun(t *testing.T) {
	t.Parallel()
	stdin, _ := pipe(t)
	var stdout bytes.Buffer
	exit, err := new(Supervisor).Run(self(t, "abandon", stdin, &stdout, io.Discard))
	if err != nil || exit != (Exit{Lingering: true}) || stdout.String() != "<nil>" {
		t.Errorf("exit %+v, %v, stdout %q", exit, err, stdout.String())
	}
}

func TestKindOf(t *testing.T) {
	open := func(path string) *os.File {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { file.Close() })
		return file
	}
	offered := func(kind StdinKind) StdinKind {
		if canOffer {
			return kind
		}
		return Input
	}
	silent, _ := pipe(t)
	closed, writer := pipe(t)
	writer.Close()
	filled, writer := pipe(t)
	writer.WriteString("data")
	writer.Close()
	for name, test := range map[string]struct {
		stdin *os.File
		want  StdinKind
	}{
		"the null device":         {open(os.DevNull), Empty},
		"an empty closed pipe":    {closed, Drained},
		"an empty open pipe":      {silent, offered(Silent)},
		"a closed pipe with data": {filled, offered(Waiting)},
		"a file":                  {open(filepath.Join(t.TempDir(), "file")), Input},
	} {
		if got := KindOf(test.stdin); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if data, _ := io.ReadAll(filled); string(data) != "data" {
		t.Errorf("the pipe now holds %q", data)
	}
}

type onOutput func()

func (f onOutput) Write(data []byte) (int, error) { f(); return len(data), nil }

// The late input comes, and the pipe closes, only once the command has spoken.
func TestAnOfferTakesOnlyWhatIsRead(t *testing.T) {
	if !canOffer {
		t.Skip("an open pipe is input here")
	}
	for _, test := range []struct {
		role, early, late, left string
		read                    bool
	}{
		{"none", "", "", "", false},
		{"none", "a\nb\n", "", "a\nb\n", false},
		{"two", "", "", "", false},
		{"two", "", "a\nb\n", "b\n", true},
		{"cat", "a\n", strings.Repeat("b\n", 100_000), "", true},
	} {
		for _, traced := range []bool{false, true} {
			reader, writer := pipe(t)
			writer.WriteString(test.early)
			finish := sync.OnceFunc(func() {
				go func() {
					writer.WriteString(test.late)
					writer.Close()
				}()
			})
			var got strings.Builder
			c := self(t, test.role, reader, io.MultiWriter(&got, onOutput(finish)), io.Discard)
			c.Offer, c.Trace = true, traced
			exit, err := new(Supervisor).Run(c)
			finish()
			rest, _ := io.ReadAll(reader)
			if err != nil || string(rest) != test.left || exit.Stdin.Read != test.read || test.role == "cat" && got.String() != test.early+test.late {
				t.Errorf("%s after %q: %+v, %v, %d bytes of output, left %.20q", test.role, test.early, exit.Stdin, err, got.Len(), rest)
			}
			if sawTheEnd := test.role != "none" && test.left == ""; sawTheEnd && !exit.Stdin.Ended {
				t.Errorf("%s after %q: the end went unnoticed", test.role, test.early)
			}
		}
	}
}
