"""One module for each verb, shared by the library, the command and the workbench."""
