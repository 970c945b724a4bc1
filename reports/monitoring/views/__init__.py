"""The pages of trends and of monitoring settings."""
