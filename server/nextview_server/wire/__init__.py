"""Messages to the models' types and back. Whatever comes out of here has been checked."""
