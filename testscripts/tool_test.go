package testscripts

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// toolMain stands in for a build command, so that no script needs a shell.
func toolMain() { toolSteps(os.Args[1:]) }

func toolSteps(args []string) {
	for len(args) > 0 {
		end := slices.Index(args, "then")
		if end < 0 || args[0] == "status" {
			end = len(args)
		}
		if err := toolStep(args[0], args[1:end]); err != nil {
			fmt.Fprintf(os.Stderr, "tool %s: %v\n", args[0], err)
			os.Exit(1)
		}
		args = args[min(end+1, len(args)):]
	}
}

func toolStep(name string, args []string) (err error) {
	line := func(words []string) []byte { return []byte(strings.Join(words, " ") + "\n") }
	switch name {
	case "echo":
		_, err = os.Stdout.Write(line(args))
	case "warn":
		_, err = os.Stderr.Write(line(args))
	case "cat":
		for _, path := range args {
			data, readErr := os.ReadFile(path)
			_, writeErr := os.Stdout.Write(data)
			err = errors.Join(err, readErr, writeErr)
		}
	case "stdin":
		_, err = io.Copy(os.Stdout, os.Stdin)
	case "getenv":
		_, err = fmt.Println(os.Getenv(args[0]))
	case "random":
		_, err = fmt.Println(rand.Text())
	case "bytes":
		data := make([]byte, number(args[0], 10))
		for i := range data {
			data[i] = byte(i)
		}
		_, err = os.Stdout.Write(data)
	case "write":
		err = put(args[0], os.O_TRUNC, line(args[1:]))
	case "append":
		err = put(args[0], os.O_APPEND, line(args[1:]))
	case "copy":
		var data []byte
		if data, err = os.ReadFile(args[0]); err == nil {
			err = put(args[1], os.O_TRUNC, data)
		}
	case "mkdir":
		err = os.MkdirAll(args[0], 0o777)
	case "remove":
		err = os.RemoveAll(args[0])
	case "rename":
		err = os.Rename(args[0], args[1])
	case "chmod":
		err = os.Chmod(args[1], fs.FileMode(number(args[0], 8)))
	case "symlink":
		err = os.Symlink(args[0], args[1])
	case "await":
		err = await(args[0])
	case "exit":
		os.Exit(number(args[0], 10))
	case "die":
		err = die()
	default:
		err = toolRunStep(name, args)
	}
	return err
}

func number(text string, base int) int {
	n, err := strconv.ParseInt(text, base, 32)
	if err != nil {
		panic(err)
	}
	return int(n)
}

func put(path string, flag int, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func await(path string) error {
	deadline := time.Now().Add(time.Minute)
	for poll := time.Tick(2 * time.Millisecond); ; <-poll {
		if _, err := os.Lstat(path); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func die() error {
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		return err
	}
	if err := self.Kill(); err != nil {
		return err
	}
	<-time.After(time.Minute) // the signal may take a moment to arrive
	return errors.New("still alive")
}
