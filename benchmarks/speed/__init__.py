"""Every public function and command, on a small and a large table."""
