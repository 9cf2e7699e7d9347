package deeper

import "os"

type Settings struct{}

func (Settings) Home() string { return os.Getenv("HOME") }
