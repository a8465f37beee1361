"""What people see: tables, charts, the board and the GTP engine."""
