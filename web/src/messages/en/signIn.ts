export const signIn = {
  title: "Sign in",
  heading: "Sign in to Deskside",
  help: "Open the link that Deskside printed when it started. Or paste that link, or an API token, below.",
  field: "Sign-in link or token",
  expired:
    "That link was already used, or has expired. Paste owner_token instead, from the tokens file that Deskside named when it started.",
  refused: "That link or token was not accepted. A link works only once.",
};
