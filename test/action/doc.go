// Package action runs the GitHub Action under act, with the real binary and a local
// directory for the bucket. The tests run on Linux, in a PID namespace of their own
// and a network namespace that has nothing but loopback.
package action
