"""Starting the daemon at login, through systemd, launchd or the Task Scheduler."""
