// Goroutines that change threads, and whose stacks move, in the middle of their calls.
package main

import (
	"runtime"
	"sync"
)

//go:noinline
func climb(n int) int {
	var room [512]int
	room[n] = n
	runtime.Gosched()
	if n == 0 {
		return 0
	}
	return climb(n-1) + room[n]
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(1)
		go func() { climb(20); group.Done() }()
	}
	group.Wait()
}
