"""What the editors' hooks are told: the briefing, whether an edit may go ahead, and what it broke or outdated."""
