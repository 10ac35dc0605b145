"""What any program needs: the clock, signals, threads, processes, files and logging."""
