package clockprobe_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/fsclock/fsclock/clockprobe"
)

func ExampleMeasure() {
	report := clockprobe.Measure(context.Background(), os.TempDir())[0]
	if report.Err != nil {
		log.Fatal(report.Err)
	}
	fmt.Println("file time advances by at least its resolution:", report.Clock.Tick >= report.Clock.Resolution)
	fmt.Println("contradictions of settle's trust:", len(report.Contradictions()))
	// Output:
	// file time advances by at least its resolution: true
	// contradictions of settle's trust: 0
}
