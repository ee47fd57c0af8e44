"""Who people are: users and their logins."""
