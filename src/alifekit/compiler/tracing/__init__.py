"""Running a task on tracers, which record on a tape what it does to one individual."""
