"""What a worker does with a run: `shift` drives it, `ledger` keeps its rows, `dispatch` and `asking` make its calls."""
