//go:build !race

package aferodisk_test

const raceDetector = false
