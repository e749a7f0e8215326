// Functions whose entries Go makes hard to see. It tells each call, as tell.h does.
package main

import "fmt"

var sink int

// The panic of its first branch lies just before the call that grows the stack.
//
//go:noinline
func indexing(n int) int {
	var room [2000]int
	room[n] = n
	if n == 0 {
		return 0
	}
	return indexing(n-1) + room[n]
}

//go:noinline
func escaping(n int) *int { return &n }

var next = [...]int{0, 0, 1, 2}

// Inlined, it is entered at the test at the bottom of its loop.
func looping(n int) {
	for n != 0 {
		n = next[n&3]
	}
}

func going(n int) bool { return next[n&3] != 0 }

// Here the loop is the caller's, and each turn is a call.
//
//go:noinline
func walk(n int) {
	looping(n)
	for going(n) {
		n--
	}
}

func main() {
	sink = indexing(2)
	fmt.Print("indexing 2\nindexing 1\nindexing 0\n")
	for n := 0; n < 4; n++ {
		fmt.Println("escaping", *escaping(n))
		fmt.Println("looping", n)
		walk(n)
	}
}
