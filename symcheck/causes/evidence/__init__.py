"""What several causes need to find out, or to say."""
