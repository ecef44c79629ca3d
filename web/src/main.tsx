import { render } from "preact";

render(<h1>Deskside</h1>, document.body);
