// Package recipes runs the command lines in examples/ and in the manual, with the
// real binary, stub jobs, and a local directory in place of every bucket.
//
// # Recipes
//
// Each file in examples/ has a test that reads it as its platform would. A file
// without an entry in the table in recipes_test.go fails.
//
// # The manual
//
// In README.md and docs/*.md, these lines of each block fenced as sh, bash or
// shell are run, in order, and all others are passed over:
//
//   - lines that call cloudlock, ./cloudlock or "go run ."
//   - plain assignments, such as "export CLOUDLOCK_LOCK=gs://b/k"
//
// A line must be a whole command; a backslash continues it. It must exit 0, or N
// if its comment has "exits N". A page has one directory and one store, and a
// block has one set of variables, in which any that is read but not set is
// "example".
//
// A job, or a program in a pipeline, is a stub that exits 0 unless it is one of a
// few harmless tools: echo, true, false, sh, sleep, cat and the like. The job of
// a line that ends in & holds the lock until the block ends, or until a "wait"
// or a line with --wait that is to succeed. Absolute paths are moved into the
// page's directory.
//
// A properties file supplies a vendor, a bucket and a lock name, except to the
// first block of README.md that calls cloudlock, which must work without one.
//
// A block is not run if the line before its fence is "<!-- not run: REASON -->".
//
// Links between pages must lead to a file and a heading, and the README must
// list every page.
package recipes
