package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
)

func here() {
	_, file, line, _ := runtime.Caller(1)
	fmt.Println("@", file, line)
}

func main() {
	log.SetOutput(os.Stdout)
	// log.Printf("worker %d missed %v heartbeats", 3, 5)
	here(); log.Printf("worker %d missed %v heartbeats", 3, 5)
	here(); fmt.Println("lease of", "node7", "expired after", 30, "seconds")
	here(); fmt.Printf(`the volume "%s" is `+
		"mounted read-only\n", "scratch")
}
