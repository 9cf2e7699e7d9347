//go:build race

package fsmodel_test

const raceDetector = true
