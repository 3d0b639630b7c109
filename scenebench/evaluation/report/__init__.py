"""Tables, plots and the HTML page that compare runs."""
