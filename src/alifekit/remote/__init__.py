"""Running jobs in other processes and on other machines, with the user's code that they need."""
