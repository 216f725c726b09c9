// Package panics keeps a bug in one piece of work from ending the process.
package panics

import (
	"fmt"
	"runtime/debug"
)

// Catch must be deferred itself. It stops a panic, and gives handle an error with its value and its stack.
func Catch(handle func(error)) {
	if value := recover(); value != nil {
		handle(fmt.Errorf("panic: %v\n%s", value, debug.Stack()))
	}
}
