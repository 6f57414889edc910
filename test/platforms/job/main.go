// Job is the job of the tests in test/platforms, where there is no common shell.
//
//	job exit STATUS WORD...  prints the words, one to a line, and exits with the status
//	job start PROGRAM ARG... runs a program as its child
//	job spawn FILE           starts "job beat FILE" apart from itself, and waits for it
//	job beat FILE            ignores every request to stop, and keeps appending to the file
//	job witness FILE         says whether the file is still growing
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

func main() {
	switch mode, arg := os.Args[1], os.Args[2]; mode {
	case "exit":
		for _, word := range os.Args[3:] {
			fmt.Println(word)
		}
		os.Exit(must(strconv.Atoi(arg)))
	case "start":
		child := exec.Command(arg, os.Args[3:]...)
		child.Stdout, child.Stderr = os.Stdout, os.Stderr
		if err := child.Run(); err != nil {
			log.Fatal(err)
		}
	case "spawn":
		child := exec.Command(must(os.Executable()), "beat", arg)
		child.SysProcAttr = apart
		log.Print(child.Run())
	case "beat":
		signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM)
		file := must(os.OpenFile(arg, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666))
		for range time.Tick(20 * time.Millisecond) {
			must(file.WriteString("."))
		}
	case "witness":
		before := len(must(os.ReadFile(arg)))
		time.Sleep(time.Second)
		if len(must(os.ReadFile(arg))) == before {
			fmt.Println("alone")
		} else {
			fmt.Println("overlap")
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
