"""The copy of the notes and the state in the user's data folder."""
