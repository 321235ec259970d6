from fcdash.runtime.stages import ResultPendingError, compute_pending_result, defer_slow_calls


def list_page_results(run_analysis):
    """Return what a page would show before, between and after the jobs that it waits for."""
    results = []
    while True:
        with defer_slow_calls() as pending_calls:
            try:
                results.append(run_analysis())
            except ResultPendingError as pending:
                pending_calls.append(pending)
        if not pending_calls:
            return results
        compute_pending_result(*pending_calls[0].call)
