//! The classes and members of AWT and Swing that the adapter uses.
#![expect(clippy::too_many_arguments, reason = "these are Swing's signatures")]

use crate::java::jni::{Ref, java_members};

java_members! {
    CLASS = c"java/lang/Class" {
        method loader() -> Ref = c"getClassLoader" c"()Ljava/lang/ClassLoader;";
        method simple_name() -> Ref = c"getSimpleName" c"()Ljava/lang/String;";
    }
    RECTANGLE = c"java/awt/Rectangle" {
        field x() -> i32 = c"x" c"I";
        field y() -> i32 = c"y" c"I";
        field width() -> i32 = c"width" c"I";
        field height() -> i32 = c"height" c"I";
        method corner() -> Ref = c"getLocation" c"()Ljava/awt/Point;";
    }
    INSETS = c"java/awt/Insets" {
        field left() -> i32 = c"left" c"I";
        field top() -> i32 = c"top" c"I";
    }
    COMPONENT = c"java/awt/Component" {
        method bounds() -> Ref = c"getBounds" c"()Ljava/awt/Rectangle;";
        method is_visible() -> bool = c"isVisible" c"()Z";
        method is_showing() -> bool = c"isShowing" c"()Z";
        method is_enabled() -> bool = c"isEnabled" c"()Z";
        method has_focus() -> bool = c"isFocusOwner" c"()Z";
        method mouse_listeners() -> Ref = c"getMouseListeners" c"()[Ljava/awt/event/MouseListener;";
        field name() -> Ref = c"name" c"Ljava/lang/String;";
        field peer() -> Ref = c"peer" c"Ljava/awt/peer/ComponentPeer;";
        field accessible() -> Ref = c"accessibleContext" c"Ljavax/accessibility/AccessibleContext;";
        action request_focus() -> bool = c"requestFocusInWindow" c"()Z";
    }
    ACCESSIBLE = c"javax/accessibility/AccessibleContext" {
        field accessible_name() -> Ref = c"accessibleName" c"Ljava/lang/String;";
    }
    CONTAINER = c"java/awt/Container" {
        method children() -> Ref = c"getComponents" c"()[Ljava/awt/Component;";
        method insets() -> Ref = c"getInsets" c"()Ljava/awt/Insets;";
    }
    WINDOW = c"java/awt/Window" {
        function windows() -> Ref = c"getWindows" c"()[Ljava/awt/Window;";
        method is_blocked() -> bool = c"isModalBlocked" c"()Z";
    }
    X_WINDOW = c"sun/awt/X11/XBaseWindow" {
        method x_window() -> i64 = c"getWindow" c"()J";
    }
    FRAME = c"java/awt/Frame" {
        method frame_title() -> Ref = c"getTitle" c"()Ljava/lang/String;";
    }
    DIALOG = c"java/awt/Dialog" {
        method dialog_title() -> Ref = c"getTitle" c"()Ljava/lang/String;";
    }
    CANVAS = c"java/awt/Canvas" {}
    J_COMPONENT = c"javax/swing/JComponent" {
        method tooltip() -> Ref = c"getToolTipText" c"()Ljava/lang/String;";
        method property(key: Ref) -> Ref = c"getClientProperty" c"(Ljava/lang/Object;)Ljava/lang/Object;";
        method visible_area() -> Ref = c"getVisibleRect" c"()Ljava/awt/Rectangle;";
        method takes_focus() -> bool = c"isRequestFocusEnabled" c"()Z";
    }
    TOOLTIP = c"javax/swing/JToolTip" {}
    LABEL = c"javax/swing/JLabel" {
        method label_text() -> Ref = c"getText" c"()Ljava/lang/String;";
    }
    ABSTRACT_BUTTON = c"javax/swing/AbstractButton" {
        method button_text() -> Ref = c"getText" c"()Ljava/lang/String;";
        method is_selected() -> bool = c"isSelected" c"()Z";
        method command() -> Ref = c"getActionCommand" c"()Ljava/lang/String;";
        method button_model() -> Ref = c"getModel" c"()Ljavax/swing/ButtonModel;";
        action set_selected(is_selected: bool) -> () = c"setSelected" c"(Z)V";
    }
    BUTTON_MODEL = c"javax/swing/ButtonModel" {
        action set_armed(is_armed: bool) -> () = c"setArmed" c"(Z)V";
        action set_pressed(is_pressed: bool) -> () = c"setPressed" c"(Z)V";
    }
    BUTTON = c"javax/swing/JButton" {
        method is_default() -> bool = c"isDefaultButton" c"()Z";
    }
    TOGGLE = c"javax/swing/JToggleButton" {}
    RADIO = c"javax/swing/JRadioButton" {}
    ITEM = c"javax/swing/JMenuItem" {
        method accelerator() -> Ref = c"getAccelerator" c"()Ljavax/swing/KeyStroke;";
    }
    CHECK_ITEM = c"javax/swing/JCheckBoxMenuItem" {}
    RADIO_ITEM = c"javax/swing/JRadioButtonMenuItem" {}
    MENU = c"javax/swing/JMenu" {
        method items() -> Ref = c"getMenuComponents" c"()[Ljava/awt/Component;";
        method popup() -> Ref = c"getPopupMenu" c"()Ljavax/swing/JPopupMenu;";
    }
    POPUP = c"javax/swing/JPopupMenu" {
        action announce_opening() -> () = c"firePopupMenuWillBecomeVisible" c"()V";
        action announce_closing() -> () = c"firePopupMenuWillBecomeInvisible" c"()V";
    }
    MENU_MANAGER = c"javax/swing/MenuSelectionManager" {
        function menu_manager() -> Ref = c"defaultManager" c"()Ljavax/swing/MenuSelectionManager;";
        method open_path() -> Ref = c"getSelectedPath" c"()[Ljavax/swing/MenuElement;";
    }
    TEXT = c"javax/swing/text/JTextComponent" {
        method document() -> Ref = c"getDocument" c"()Ljavax/swing/text/Document;";
        method is_editable() -> bool = c"isEditable" c"()Z";
    }
    DOCUMENT = c"javax/swing/text/Document" {
        method length() -> i32 = c"getLength" c"()I";
        method part(start: i32, length: i32) -> Ref = c"getText" c"(II)Ljava/lang/String;";
    }
    PASSWORD = c"javax/swing/JPasswordField" {}
    SPINNER = c"javax/swing/JSpinner" {
        method spinner_editor() -> Ref = c"getEditor" c"()Ljavax/swing/JComponent;";
    }
    SLIDER = c"javax/swing/JSlider" {}
    SCROLL_BAR = c"javax/swing/JScrollBar" {}
    COMBO = c"javax/swing/JComboBox" {
        method has_editor() -> bool = c"isEditable" c"()Z";
        method combo_editor() -> Ref = c"getEditor" c"()Ljavax/swing/ComboBoxEditor;";
        method chosen() -> i32 = c"getSelectedIndex" c"()I";
        method combo_ui() -> Ref = c"getUI" c"()Ljavax/swing/plaf/ComboBoxUI;";
        action choose(index: i32) -> () = c"setSelectedIndex" c"(I)V";
    }
    COMBO_EDITOR = c"javax/swing/ComboBoxEditor" {
        method editor_field() -> Ref = c"getEditorComponent" c"()Ljava/awt/Component;";
    }
    COMBO_UI = c"javax/swing/plaf/basic/BasicComboBoxUI" {
        field combo_list() -> Ref = c"listBox" c"Ljavax/swing/JList;";
        field combo_popup() -> Ref = c"popup" c"Ljavax/swing/plaf/basic/ComboPopup;";
    }
    TABS = c"javax/swing/JTabbedPane" {
        method tab_count() -> i32 = c"getTabCount" c"()I";
        method current_tab() -> i32 = c"getSelectedIndex" c"()I";
        method tab_title(index: i32) -> Ref = c"getTitleAt" c"(I)Ljava/lang/String;";
        method tab_tooltip(index: i32) -> Ref = c"getToolTipTextAt" c"(I)Ljava/lang/String;";
        method tab_bounds(index: i32) -> Ref = c"getBoundsAt" c"(I)Ljava/awt/Rectangle;";
        method is_tab_enabled(index: i32) -> bool = c"isEnabledAt" c"(I)Z";
    }
    LIST = c"javax/swing/JList" {
        method first_shown() -> i32 = c"getFirstVisibleIndex" c"()I";
        method last_shown() -> i32 = c"getLastVisibleIndex" c"()I";
        method line_bounds(first: i32, last: i32) -> Ref = c"getCellBounds" c"(II)Ljava/awt/Rectangle;";
        method is_line_selected(index: i32) -> bool = c"isSelectedIndex" c"(I)Z";
        method list_model() -> Ref = c"getModel" c"()Ljavax/swing/ListModel;";
        method list_renderer() -> Ref = c"getCellRenderer" c"()Ljavax/swing/ListCellRenderer;";
    }
    LIST_MODEL = c"javax/swing/ListModel" {
        method line_count() -> i32 = c"getSize" c"()I";
        method line_value(index: i32) -> Ref = c"getElementAt" c"(I)Ljava/lang/Object;";
    }
    LIST_RENDERER = c"javax/swing/ListCellRenderer" {
        method render_line(list: Ref, value: Ref, index: i32, is_selected: bool, has_focus: bool) -> Ref = c"getListCellRendererComponent" c"(Ljavax/swing/JList;Ljava/lang/Object;IZZ)Ljava/awt/Component;";
    }
    TABLE = c"javax/swing/JTable" {
        method row_at(point: Ref) -> i32 = c"rowAtPoint" c"(Ljava/awt/Point;)I";
        method column_at(point: Ref) -> i32 = c"columnAtPoint" c"(Ljava/awt/Point;)I";
        method row_count() -> i32 = c"getRowCount" c"()I";
        method column_count() -> i32 = c"getColumnCount" c"()I";
        method cell_bounds(row: i32, column: i32, with_margin: bool) -> Ref = c"getCellRect" c"(IIZ)Ljava/awt/Rectangle;";
        method is_cell_selected(row: i32, column: i32) -> bool = c"isCellSelected" c"(II)Z";
        method cell_renderer(row: i32, column: i32) -> Ref = c"getCellRenderer" c"(II)Ljavax/swing/table/TableCellRenderer;";
        method render_cell(renderer: Ref, row: i32, column: i32) -> Ref = c"prepareRenderer" c"(Ljavax/swing/table/TableCellRenderer;II)Ljava/awt/Component;";
    }
    TREE = c"javax/swing/JTree" {
        method node_near(x: i32, y: i32) -> i32 = c"getClosestRowForLocation" c"(II)I";
        method node_count() -> i32 = c"getRowCount" c"()I";
        method node_bounds(row: i32) -> Ref = c"getRowBounds" c"(I)Ljava/awt/Rectangle;";
        method is_node_selected(row: i32) -> bool = c"isRowSelected" c"(I)Z";
        method node_path(row: i32) -> Ref = c"getPathForRow" c"(I)Ljavax/swing/tree/TreePath;";
        method tree_renderer() -> Ref = c"getCellRenderer" c"()Ljavax/swing/tree/TreeCellRenderer;";
    }
    TREE_PATH = c"javax/swing/tree/TreePath" {
        method node() -> Ref = c"getLastPathComponent" c"()Ljava/lang/Object;";
    }
    TREE_RENDERER = c"javax/swing/tree/TreeCellRenderer" {
        method render_node(tree: Ref, node: Ref, is_selected: bool, is_open: bool, is_leaf: bool, row: i32, has_focus: bool) -> Ref = c"getTreeCellRendererComponent" c"(Ljavax/swing/JTree;Ljava/lang/Object;ZZZIZ)Ljava/awt/Component;";
    }
    CHOOSER = c"javax/swing/JFileChooser" {
        method chooser_type() -> i32 = c"getDialogType" c"()I";
        method takes_files() -> bool = c"isFileSelectionEnabled" c"()Z";
    }
}
