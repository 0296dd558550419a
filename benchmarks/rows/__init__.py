"""One module for each group of rows. A row imports its library only when it is prepared."""
