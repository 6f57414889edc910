package main

import (
	"syscall"

	"golang.org/x/sys/windows"
)

var apart = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
