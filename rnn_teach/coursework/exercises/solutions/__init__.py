"""The reference solutions, one module a lesson. Try each exercise before you read its answer."""
