// Package platforms runs the release builds for Windows, under Wine, and for Linux on
// arm64, under qemu. Its tests are skipped unless scripts/platforms starts them.
package platforms
