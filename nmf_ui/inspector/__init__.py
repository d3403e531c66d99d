"""The linked charts of the Bases page. A click on any of them moves one focus, which all of them follow."""
