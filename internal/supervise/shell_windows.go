package supervise

// systemShell names cmd.exe by its path, as a guard does not search for it.
func systemShell(script string) []string {
	args := interpreter(script)
	if path, err := resolve(args[0]); err == nil {
		args[0] = path
	}
	return args
}
