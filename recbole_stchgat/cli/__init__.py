"""The `stchgat` command. Heavy modules are imported only once a command line has been accepted."""
