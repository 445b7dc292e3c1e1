"""The API's routes. Items travel in the query or the body, as a path could not hold a `/`."""
