package main

var sink int

//go:noinline
func leaf(n int) { sink = n }

//go:noinline
func outer(n int) { leaf(n); sink++ }

func main() { outer(1) }
