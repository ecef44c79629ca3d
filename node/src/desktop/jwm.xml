<?xml version="1.0"?>
<!-- No clock, so that an idle desktop is still, and no key that runs a program. -->
<JWM>
  <RootMenu onroot="3" height="30"><!-- apps --></RootMenu>
  <Tray x="0" y="-1" height="30" autohide="off">
    <TrayButton label="  Programs  ">root:3</TrayButton>
    <TaskList maxwidth="240"/>
  </Tray>
  <Group><Option>centered</Option></Group>
  <Desktops width="1" height="1"><Background type="solid">#39424e</Background></Desktops>
  <FocusModel>click</FocusModel>
  <MoveMode coordinates="off">opaque</MoveMode>
  <ResizeMode coordinates="off">opaque</ResizeMode>
  <PopupStyle enabled="false"/>

  <WindowStyle decorations="flat">
    <Font>Sans-10</Font>
    <Width>3</Width>
    <Height>26</Height>
    <Corner>0</Corner>
    <Foreground>#c5cbd3</Foreground>
    <Background>#4a525d</Background>
    <Active><Foreground>#ffffff</Foreground><Background>#23282f</Background></Active>
  </WindowStyle>
  <TrayStyle decorations="flat">
    <Font>Sans-10</Font>
    <Foreground>#ffffff</Foreground>
    <Background>#23282f</Background>
  </TrayStyle>
  <TaskListStyle list="all" group="false">
    <Font>Sans-10</Font>
    <Foreground>#c5cbd3</Foreground>
    <Background>#23282f</Background>
    <Active><Foreground>#ffffff</Foreground><Background>#4a525d</Background></Active>
  </TaskListStyle>
  <MenuStyle decorations="flat">
    <Font>Sans-10</Font>
    <Foreground>#ffffff</Foreground>
    <Background>#23282f</Background>
    <Active><Foreground>#ffffff</Foreground><Background>#4a525d</Background></Active>
  </MenuStyle>

  <Key key="Up">up</Key>
  <Key key="Down">down</Key>
  <Key key="Return">select</Key>
  <Key key="Escape">escape</Key>
  <Key mask="A" key="Tab">nextstacked</Key>
  <Key mask="A" key="F4">close</Key>
  <Mouse context="title" button="1">move</Mouse>
  <Mouse context="title" button="11">maximize</Mouse>
  <Mouse context="border" button="1">resize</Mouse>
  <Mouse context="close" button="-1">close</Mouse>
  <Mouse context="maximize" button="-1">maximize</Mouse>
  <Mouse context="minimize" button="-1">minimize</Mouse>
</JWM>
