"""The workbench: a collection in the browser. It shows what the verbs and `Collection` return."""
