package wire

import (
	"bytes"
	"reflect"
	"testing"
)

func sent(t testing.TB, q *Request) []byte {
	var w Writer
	var stream bytes.Buffer
	w.Request(q)
	if err := w.Send(&stream); err != nil {
		t.Fatal(err)
	}
	return stream.Bytes()
}

func FuzzRequest(f *testing.F) {
	f.Add(sent(f, &Request{Path: "/bin/sh", Args: []string{"sh", ""}, Group: true, Blocked: 1 << 63, Unwatched: []int{3}, Pause: []string{"/a"}}))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff"))
	f.Add([]byte("\x01\x00\x00\x00\x00\x00\x00\x00\x7e"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		message, err := Receive(bytes.NewReader(stream))
		if err != nil {
			return
		}
		first := message.Request()
		again, err := Receive(bytes.NewReader(sent(t, first)))
		if err != nil {
			t.Fatal(err)
		}
		if second := again.Request(); !again.Whole() || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v reads back as %+v", first, second)
		}
	})
}
