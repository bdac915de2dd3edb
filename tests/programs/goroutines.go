// Runs the garbage collector and spins below an inlined call, in two goroutines.
package main

import "runtime"

var sink int

//go:noinline
func spin() {
	for i := 0; i < 1000000; i++ {
		sink += i
	}
}

func inlined() { spin() }

//go:noinline
func work(done chan bool) {
	for i := 0; i < 300; i++ {
		runtime.GC()
	}
	for i := 0; i < 300; i++ {
		inlined()
	}
	done <- true
}

func main() {
	done := make(chan bool, 2)
	work(done)
	go work(done)
	<-done
	<-done
}
