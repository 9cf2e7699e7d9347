package httpstore_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// bazelRemote enforces what bazel-remote does with its default settings: an
// entry must be a valid ActionResult, comes back re-encoded, and is absent while
// any of its blobs is; a blob must match its name; a prefix is ignored.
type bazelRemote struct {
	mu       sync.Mutex
	results  map[string]mockResult
	blobs    map[string][]byte
	requests []string // as "PUT cas"
}

type mockResult struct {
	ExecutionMetadata map[string]string `json:"executionMetadata,omitempty"`
	StdoutRaw         []byte            `json:"stdoutRaw,omitempty"`
	OutputFiles       []struct {
		Path   string `json:"path"`
		Digest *struct {
			Hash      string `json:"hash"`
			SizeBytes int    `json:"sizeBytes,string,omitempty"`
		} `json:"digest"`
	} `json:"outputFiles,omitempty"`
}

var (
	resourceName = regexp.MustCompile(`/(ac|cas)/([0-9a-f]{64})$`)
	hexDigest    = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

func newBazelRemote() *bazelRemote {
	return &bazelRemote{results: map[string]mockResult{}, blobs: map[string][]byte{}}
}

func (b *bazelRemote) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := resourceName.FindStringSubmatch(r.URL.Path)
	body, err := io.ReadAll(r.Body)
	noLength := r.Method == http.MethodPut && r.Header.Get("Content-Length") == ""
	if name == nil || err != nil || noLength {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	status, reply := b.answer(r, name[1], name[2], body)
	w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
	w.WriteHeader(status)
	w.Write(reply)
}

func (b *bazelRemote) answer(r *http.Request, area, key string, body []byte) (int, []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.requests = append(b.requests, r.Method+" "+area)
	switch {
	case r.Method == http.MethodPut && area == "ac":
		return b.putResult(r, key, body), nil
	case area == "ac":
		return b.getResult(r, key)
	case r.Method == http.MethodPut:
		if fmt.Sprintf("%x", sha256.Sum256(body)) != key {
			return http.StatusInternalServerError, nil
		}
		b.blobs[key] = body
		return http.StatusOK, nil
	}
	if blob, ok := b.blobs[key]; ok {
		return http.StatusOK, blob
	}
	return http.StatusNotFound, []byte("Not found\n")
}

func (b *bazelRemote) putResult(r *http.Request, key string, body []byte) int {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	var result mockResult
	if r.Header.Get("Content-Type") != "application/json" || decoder.Decode(&result) != nil {
		return http.StatusBadRequest
	}
	for _, file := range result.OutputFiles {
		badPath := file.Path == "" || strings.HasPrefix(file.Path, "/")
		if badPath || file.Digest == nil || file.Digest.SizeBytes < 0 || !hexDigest.MatchString(file.Digest.Hash) {
			return http.StatusBadRequest
		}
	}
	result.ExecutionMetadata = map[string]string{"worker": r.RemoteAddr}
	b.results[key] = result
	return http.StatusOK
}

func (b *bazelRemote) getResult(r *http.Request, key string) (int, []byte) {
	result, ok := b.results[key]
	for _, file := range result.OutputFiles {
		blob, exists := b.blobs[file.Digest.Hash]
		ok = ok && exists && len(blob) == file.Digest.SizeBytes
	}
	if !ok {
		return http.StatusNotFound, []byte("Not found\n")
	}
	if r.Header.Get("Accept") != "application/json" {
		return http.StatusOK, []byte("\x2a\x08protobuf")
	}
	reply, err := json.MarshalIndent(result, "", " ")
	if err != nil {
		return http.StatusInternalServerError, nil
	}
	return http.StatusOK, reply
}

// takeRequests returns the requests since it was last called.
func (b *bazelRemote) takeRequests() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	requests := strings.Join(b.requests, ", ")
	b.requests = nil
	return requests
}
