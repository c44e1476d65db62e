"""Sample pages in made-up hands, for the demo and the tests."""
