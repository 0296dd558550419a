"""What both frontends share: settings, waits, Python tasks, errors, scopes, fork and exit."""
