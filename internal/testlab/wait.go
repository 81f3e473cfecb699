package testlab

import (
	"testing"
	"time"
)

// Soon waits for a condition, for far longer than it should take, and says whether it came about.
// It asks less often as time passes, since some conditions are dear to check.
func Soon(condition func() bool) bool {
	pause := 25 * time.Millisecond
	for end := time.Now().Add(3 * time.Minute); !condition(); pause = min(pause*9/8, 200*time.Millisecond) {
		if time.Now().After(end) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Await fails the test unless a condition comes about.
func Await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !Soon(condition) {
		t.Fatalf("gave up waiting for %s", what)
	}
}
